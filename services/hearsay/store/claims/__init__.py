"""The claims' tables, as the tracker keeps them and as an analyst sees and changes them."""
