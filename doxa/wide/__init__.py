"""A run as one table with a row for each unit, in the shape that statistics programs expect."""
