"""How values are shown to people: in a terminal, in a spreadsheet and in words."""
