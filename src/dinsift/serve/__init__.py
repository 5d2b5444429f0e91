"""The server has one module for each protocol that it speaks."""
