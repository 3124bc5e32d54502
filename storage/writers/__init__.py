"""Writing a table, with its codes and labels."""
