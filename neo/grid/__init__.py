"""The Selenium router: many hubs behind one address. `server.serve` puts the parts together."""
