"""`nttforge export`: protocols and library back ends as flat folders of source files."""
