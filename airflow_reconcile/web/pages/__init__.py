"""The pages. They only read: their dialogs call the REST API."""
