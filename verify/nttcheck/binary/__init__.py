"""From source files to a linked image, and what can be read from one."""
