type: ess-http/1
routes:
  - {command: shop.store.AddItem, method: post, path: /items}
  - {command: shop.store.Reprice, method: put, path: "/items/{code}/price", parameters: &code {code: input.code}}
  - {command: shop.store.Receive, method: post, path: "/items/{code}/deliveries", parameters: *code}
  - {command: shop.store.Retire, method: post, path: "/items/{code}/retirement", parameters: *code}
  - {command: shop.store.Buy, method: post, path: /orders, outcomes: {placed: {status: 201}}}
  - command: shop.store.Redirect
    method: put
    path: "/orders/{number}/address"
    parameters: &number {number: input.number}
    request: {body: input.address}
  - {command: shop.store.Pay, method: post, path: "/orders/{number}/payment", parameters: *number}
  - {command: shop.store.Send, method: post, path: "/orders/{number}/dispatch", parameters: *number}
  - {command: shop.store.Cancel, method: post, path: "/orders/{number}/cancellation", parameters: *number}
  - {command: shop.store.WriteReview, method: post, path: "/items/{code}/reviews", parameters: {code: input.item}}
  - {command: shop.store.RemoveReview, method: delete, path: "/reviews/{id}", parameters: {id: input.id}}
  - {view: shop.store.Catalogue, method: get, path: /items, body: {items: array, total: total}}
  - {view: shop.store.Inventory, method: get, path: /inventory, body: array}
  - {view: shop.store.Orders, method: get, path: /orders, body: {items: array, total: total}}
  - {view: shop.store.MyOrders, method: get, path: /my/orders, body: array}
  - {view: shop.store.Reviews, method: get, path: /reviews, body: array}
  - {view: shop.store.Ratings, method: get, path: /ratings, body: array}
target:
  reset: {method: post, path: /test/reset}
  error: {name: /detail/code, fields: /detail}
  headers:
    shop.store.Customer: {Authorization: "Bearer customer:{caller.login}"}
    shop.store.Manager: {Authorization: "Bearer manager:mia"}
    shop.store.Packer: {Authorization: "Bearer packer:pat"}
