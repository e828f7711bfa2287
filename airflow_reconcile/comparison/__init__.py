"""Two sides in, a result out. Knows no store."""
