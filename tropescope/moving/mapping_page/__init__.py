"""The parts of the mapping page, described as plain data, since a job stores them as JSON."""
