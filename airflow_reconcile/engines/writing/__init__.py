"""The only code that writes to a database of the user's. A repair calls it; a comparison never does."""
