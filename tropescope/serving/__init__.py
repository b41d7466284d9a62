"""What stands between a request and its view: limits, forms that act once, and the threads that serve it."""
