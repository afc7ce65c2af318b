-- The shop in MySQL, for the live demo and the tutorial.

CREATE TABLE customers (
  id BIGINT PRIMARY KEY,
  name VARCHAR(80) NOT NULL,
  city VARCHAR(80) NOT NULL
);

CREATE TABLE products (
  id BIGINT PRIMARY KEY,
  name VARCHAR(80) NOT NULL,
  price DECIMAL(10, 2) NOT NULL,
  updated_at DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)
);

CREATE TABLE orders (
  id BIGINT AUTO_INCREMENT PRIMARY KEY,
  customer_id BIGINT, -- no foreign key: an order may come before its customer
  product_id BIGINT NOT NULL,
  quantity INT NOT NULL,
  amount DECIMAL(10, 2),
  status VARCHAR(10) NOT NULL DEFAULT 'new',
  created_at DATETIME(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3),
  FOREIGN KEY (product_id) REFERENCES products (id)
);

INSERT INTO customers VALUES
  (1, 'Corner Cafe', 'Lisbon'), (2, 'Harbour Hotel', 'Lagos'), (3, 'Tea House', 'Hangzhou'),
  (4, 'Night Bakery', 'Lisbon'), (5, 'Station Kiosk', 'Oslo');
INSERT INTO products (id, name, price) VALUES (1, 'kettle', 30), (2, 'teapot', 45.50), (3, 'mug', 8);
INSERT INTO orders (customer_id, product_id, quantity, amount, created_at) VALUES
  (1, 1, 2, 60, '2025-03-01 09:00:00'), (2, 2, 1, 45.50, '2025-03-01 09:30:00'), (6, 3, 4, 32, '2025-03-02 14:00:00');
