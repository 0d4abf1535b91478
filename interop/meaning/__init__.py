"""After lath has read or written a program's data, that program sees the same values and types, or lath refuses."""
