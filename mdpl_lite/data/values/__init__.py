"""What a cell of text means, and what a column of them holds: for readers and the preprocessor."""
