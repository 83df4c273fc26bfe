"""The recommender behind a site: a durable store, an HTTP API and a web page. `server.serve` runs it all."""
