"""The Selenium router puts many hubs behind one address. `server.serve` is its entry point."""
