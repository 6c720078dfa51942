"""Generators of large tables: `files` makes up data files, and a module for each format describes them."""
