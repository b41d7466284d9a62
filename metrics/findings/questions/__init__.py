"""The four questions of the Findings page. They word what the other pages compute, and test nothing themselves."""
