format: ess/37
system: shop
version: v1
summary: A shop that sells from stock, and lets its customers review what it sells. It publishes no events.
domain: shop.store

types:
  - {name: shop.store.Code, kind: newtype, of: String, invariants: [value.count >= 1, value.count <= 24]}
  - {name: shop.store.Price, kind: newtype, of: Decimal, invariants: [value > 0]}
  - {name: shop.store.Stars, kind: newtype, of: Integer, invariants: [value >= 1, value <= 5]}
  - name: shop.store.Aisle
    kind: enum
    variants: [{name: Garden, wire: garden}, {name: Kitchen, wire: kitchen}, {name: Toys, wire: toys}]
  - name: shop.store.Address
    kind: struct
    fields: [{name: street, type: String}, {name: town, type: String}]

entities:
  - name: shop.store.Item
    identity: &code {name: code, type: shop.store.Code}
    fields:
      - &name {name: name, type: String}
      - &aisle {name: aisle, type: shop.store.Aisle}
      - &price {name: price, type: shop.store.Price}
      - &stock {name: stock, type: Integer}
    invariants: [stock >= 0]
    lifecycle:
      initial: OnSale
      states: [{name: OnSale, wire: on_sale}, {name: Retired, wire: retired}]
      terminal: [Retired]
      transitions: [{name: retire, from: [OnSale], to: Retired}]

  - name: shop.store.Order
    identity: &number {name: number, type: Integer}
    fields:
      - &buyer {name: buyer, type: String}
      - &item {name: item, type: shop.store.Code}
      - &quantity {name: quantity, type: Integer}
      - &unit-price {name: unit_price, type: shop.store.Price}
      - &address {name: address, type: shop.store.Address}
      - &note {name: note, type: Optional<String>}
    relations: &of-an-item
      - {name: subject_item, kind: references, target: shop.store.Item, cardinality: one, via: item}
    lifecycle:
      initial: Placed
      states:
        - {name: Placed, wire: placed}
        - {name: Paid, wire: paid}
        - {name: Sent, wire: sent}
        - {name: Cancelled, wire: cancelled}
      terminal: [Sent, Cancelled]
      transitions:
        - {name: pay, from: [Placed], to: Paid}
        - {name: send, from: [Paid], to: Sent}
        - {name: cancel, from: [Placed, Paid], to: Cancelled}

  - name: shop.store.Review
    identity: &id {name: id, type: Integer}
    fields:
      - *item
      - &author {name: author, type: String}
      - &stars {name: stars, type: shop.store.Stars}
      - &tags {name: tags, type: List<String>}
    relations: *of-an-item
    lifecycle: {initial: Shown, states: [Shown], terminal: [Shown]}

commands:
  - name: shop.store.AddItem
    input: [*code, *name, *aisle, *price]
    outcomes:
      - {name: code-taken, existing_instance: true, error: shop.store.CodeTaken}
      - name: added
        creates: shop.store.Item
        instance: code
        sets: {name: input.name, aisle: input.aisle, price: input.price, stock: 0}

  - name: shop.store.Reprice
    input: [*code, *price]
    outcomes:
      - &no-item {name: no-such-item, unknown_instance: true, error: shop.store.NoSuchItem}
      - {name: retired, when_subject_state: Retired, error: shop.store.ItemRetired}
      - {name: repriced, updates: shop.store.Item, instance: code, sets: {price: input.price}}

  - name: shop.store.Receive
    input: [*code, *quantity]
    outcomes:
      - {name: bad-quantity, when: {any: [quantity < 1, quantity > 10000]}, error: shop.store.BadQuantity}
      - *no-item
      - name: received
        updates: shop.store.Item
        instance: code
        sets: {stock: {expr: subject.stock + input.quantity}}

  - name: shop.store.Retire
    input: [*code]
    outcomes:
      - *no-item
      - {name: retired, moves: shop.store.Item.retire, instance: code}
      - {name: retired-before, wrong_state: true, error: shop.store.ItemRetired}

  - name: shop.store.Buy
    input: [*item, *quantity, *address, *note]
    response: [*number]
    outcomes:
      - {name: bad-quantity, when: {any: [quantity < 1, quantity > 12]}, error: shop.store.BadQuantity}
      - &no-related-item
        name: no-such-item
        when_related: {via: input.item, exists: false}
        error: shop.store.NoSuchItem
      - name: retired
        when_related: {via: input.item, predicate: state == Retired}
        error: shop.store.ItemRetired
      - name: sold-out
        when_related: {via: input.item, predicate: stock < input.quantity}
        error: shop.store.SoldOut
        payload: {shop.store.SoldOut: {left: {related: {via: input.item, field: stock}}}}
      - name: placed
        creates: shop.store.Order
        instance: number
        returns: true
        sets:
          buyer: {caller: login}
          item: input.item
          quantity: input.quantity
          unit_price: {related: {via: input.item, field: price}}
          address: input.address
          note: input.note
        affects:
          - entity: shop.store.Item
            where: code == input.item
            sets: {stock: {expr: row.stock - input.quantity}}

  - name: shop.store.Redirect
    input: [*number, *address]
    outcomes:
      - &no-order {name: no-such-order, unknown_instance: true, error: shop.store.NoSuchOrder}
      - &not-yours {name: not-yours, when_subject: {predicate: buyer != caller.login}, error: shop.store.NotYours}
      - {name: closed, when_subject_state: [Sent, Cancelled], error: shop.store.WrongMoment}
      - {name: redirected, updates: shop.store.Order, instance: number, sets: {address: input.address}}

  - name: shop.store.Pay
    input: [*number]
    outcomes:
      - *no-order
      - *not-yours
      - {name: paid, moves: shop.store.Order.pay, instance: number}
      - &wrong-moment {name: wrong-moment, wrong_state: true, error: shop.store.WrongMoment}

  - name: shop.store.Send
    input: [*number]
    outcomes:
      - *no-order
      - {name: sent, moves: shop.store.Order.send, instance: number}
      - *wrong-moment

  - name: shop.store.Cancel
    input: [*number]
    outcomes:
      - *no-order
      - *not-yours
      - name: cancelled
        moves: shop.store.Order.cancel
        instance: number
        affects:
          - entity: shop.store.Item
            where: code == subject.item
            sets: {stock: {expr: row.stock + subject.quantity}}
      - *wrong-moment

  - name: shop.store.WriteReview
    input: [*item, *stars, *tags]
    response: [*id]
    outcomes:
      - *no-related-item
      - name: written
        creates: shop.store.Review
        instance: id
        returns: true
        sets: {item: input.item, author: {caller: login}, stars: input.stars, tags: input.tags}

  - name: shop.store.RemoveReview
    input: [*id]
    outcomes:
      - {name: no-such-review, unknown_instance: true, error: shop.store.NoSuchReview}
      - {name: not-yours, when_subject: {predicate: author != caller.login}, error: shop.store.NotYours}
      - {name: removed, deletes: shop.store.Review, instance: id}

errors:
  - {name: shop.store.BadQuantity, naming: {wire: bad_quantity}}
  - {name: shop.store.CodeTaken, naming: {wire: code_taken}}
  - {name: shop.store.ItemRetired, naming: {wire: item_retired}}
  - {name: shop.store.NoSuchItem, naming: {wire: no_such_item}}
  - {name: shop.store.NoSuchOrder, naming: {wire: no_such_order}}
  - {name: shop.store.NoSuchReview, naming: {wire: no_such_review}}
  - {name: shop.store.NotYours, naming: {wire: not_yours}}
  - {name: shop.store.SoldOut, naming: {wire: sold_out}, fields: [{name: left, type: Integer}]}
  - {name: shop.store.WrongMoment, naming: {wire: wrong_moment}}

views:
  - name: shop.store.Catalogue
    source: shop.store.Item
    consistency: read_your_writes
    params:
      - {name: aisle, type: Optional<shop.store.Aisle>}
      - {name: up_to, type: Optional<Decimal>}
      - &page {name: page, type: Optional<Integer>}
      - &size {name: size, type: Optional<Integer>}
    filter:
      - state == OnSale
      - any: [not defined(param.aisle), aisle == param.aisle]
      - any: [not defined(param.up_to), price <= param.up_to]
    order_by: [price, code]
    paging: &paging {page: page, size: size, first_page: 1, total: true}
    fields: [*code, *name, *aisle, *price]

  - name: shop.store.Inventory
    source: shop.store.Item
    consistency: read_your_writes
    order_by: [code]
    fields: [*code, *price, *stock, {name: state, type: shop.store.Item.State, wire: status}]

  - name: shop.store.Orders
    source: shop.store.Order
    consistency: read_your_writes
    params: [{name: status, type: Optional<shop.store.Order.State>}, *page, *size]
    filter: {any: [not defined(param.status), state == param.status]}
    order_by: [number desc]
    paging: *paging
    fields: &order
      - *number
      - *buyer
      - *item
      - *quantity
      - *unit-price
      - {name: with_tax, type: Decimal, expr: "round(unit_price * quantity * 1.19, 2, half_up)"}
      - *address
      - *note
      - {name: state, type: shop.store.Order.State, wire: status}

  - name: shop.store.MyOrders
    source: shop.store.Order
    consistency: read_your_writes
    filter: buyer == caller.login
    fields: *order

  - name: shop.store.Reviews
    source: shop.store.Review
    consistency: read_your_writes
    params: [*item]
    filter: item == param.item
    order_by: [stars desc]
    fields: [*id, *item, *author, *stars, *tags]

  - name: shop.store.Ratings
    source: shop.store.Review
    consistency: read_your_writes
    group_by: [item]
    fields:
      - *item
      - {name: reviews, type: Integer, aggregate: {count: {}}}
      - {name: average, type: Optional<Decimal>, aggregate: {avg: stars}}

actors:
  - name: shop.store.Customer
    attributes: [{name: login, type: String}]
    may:
      - shop.store.Buy
      - shop.store.Redirect
      - shop.store.Pay
      - shop.store.Cancel
      - shop.store.WriteReview
      - shop.store.RemoveReview
      - shop.store.MyOrders
  - name: shop.store.Manager
    may:
      - shop.store.AddItem
      - shop.store.Reprice
      - shop.store.Receive
      - shop.store.Retire
      - shop.store.Inventory
      - shop.store.Orders
  - name: shop.store.Packer
    may: [shop.store.Receive, shop.store.Send, shop.store.Orders]
