"""Results that are kept by the content that they were made from, and the memory that they take."""
