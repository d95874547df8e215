# The requests that the demo shop's own tests send. They miss the account page, the checkout, and the listing's later pages.
openapi: 3.1.0
info: {title: Kettle & Co, version: 1.8.0}
paths:
  /items/{id}:
    get: {responses: {"200": {description: The item's page}}}
  /api/items/{id}:
    get: {responses: {"200": {description: The item}}}
  /api/items:
    get: {responses: {"200": {description: The first items}}}
  /api/search:
    get:
      parameters: [{name: q, in: query, schema: {type: string}}]
      responses: {"200": {description: The items found}}
