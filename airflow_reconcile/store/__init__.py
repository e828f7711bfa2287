"""The product's own database: tables, migrations, and queries by subject."""
