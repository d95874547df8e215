"""The spool keeps masked records on disk until they are in the store."""
