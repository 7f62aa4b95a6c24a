"""Reading a table: from a file to its cells, and from text to numbers, dates, durations or levels."""
