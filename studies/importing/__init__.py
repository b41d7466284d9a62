"""The steps that every import takes, whatever it brings and whichever door it comes through."""
