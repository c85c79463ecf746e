"""How stored data goes away: by a deletion, or with age."""
