"""The endings by which a picture's file is known, in lower case."""

# Windows browsers save JPEG pictures as .jfif.
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".jpe", ".webp")
