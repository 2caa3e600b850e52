domain: $system.orders
summary: Orders, from placing to shipping.

types:
  - {name: $system.orders.OrderId, kind: newtype, of: Uuid}

entities:
  - name: $system.orders.Order
    identity: {name: order_id, type: $system.orders.OrderId}
    fields:
      - {name: quantity, type: Integer}
    invariants: [quantity >= 1]
    lifecycle:
      initial: Placed
      states: [Placed, Shipped]
      terminal: [Shipped]
      transitions:
        - {name: ship, from: [Placed], to: Shipped}

commands:
  - name: $system.orders.Place
    input:
      - {name: quantity, type: Integer}
    outcomes:
      - name: placed
        when: quantity >= 1
        creates: $system.orders.Order
        instance: order_id
        sets: {quantity: input.quantity}
        emits: [$system.orders.Placed]
        payload: {$system.orders.Placed: {order_id: {generated: true}}}
      # The outcome without a condition answers when no other does.
      - {name: refused, error: $system.orders.BadQuantity}

  - name: $system.orders.Ship
    input:
      - {name: order_id, type: $system.orders.OrderId}
    outcomes:
      - name: shipped
        moves: $system.orders.Order.ship
        instance: order_id
        emits: [$system.orders.Shipped]
      - {name: too-late, wrong_state: true, error: $system.orders.AlreadyShipped}

events:
  - name: $system.orders.Placed
    fields:
      - {name: order_id, type: $system.orders.OrderId}
  - name: $system.orders.Shipped

errors:
  - name: $system.orders.BadQuantity
  - name: $system.orders.AlreadyShipped

views:
  - name: $system.orders.Orders
    source: $system.orders.Order
    consistency: read_your_writes
    fields:
      - {name: order_id, type: $system.orders.OrderId}
      - {name: quantity, type: Integer}
      - {name: state, type: $system.orders.Order.State}

actors:
  - {name: $system.orders.Customer, may: [$system.orders.Place]}
  - {name: $system.orders.Packer, may: [$system.orders.Ship]}
