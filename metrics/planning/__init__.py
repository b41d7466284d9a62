"""What a study of a given size can show, and what it costs."""
