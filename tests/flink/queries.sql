-- Each view is one case: its rows and the types of the listed columns must be the same on Flink.

CREATE VIEW current_inner (id, name, credit) AS
SELECT o.id, c.name, c.credit FROM orders o JOIN customers c ON c.id = o.customer_id;

CREATE VIEW current_left_snowflake (id, customer, city) AS
SELECT o.id, c.name, t.name
FROM orders o LEFT JOIN customers c ON c.id = o.customer_id LEFT JOIN cities t ON t.id = c.city_id;

CREATE VIEW current_with_conditions (id, name) AS
SELECT o.id, c.name
FROM orders o LEFT JOIN customers c ON c.id = o.customer_id + 1 AND c.credit > o.amount AND c.city_id <> 2
WHERE o.status <> 'void';

CREATE VIEW current_on_a_cast (id, name) AS
SELECT o.id, c.name
FROM default_catalog.default_database.orders o
JOIN default_database.customers c ON CAST(c.id AS VARCHAR(20)) = CAST(o.customer_id AS STRING);

CREATE VIEW current_using (id, name, credit) AS
SELECT id, t.name, c.credit FROM customers c JOIN cities t USING (id);

CREATE VIEW as_of_inner (id, price, valid_from, margin) AS
SELECT o.id, p.price, p.valid_from, p.price * o.quantity - o.amount
FROM orders o JOIN price_versions FOR SYSTEM_TIME AS OF o.created_at p ON p.product_id = o.product_id;

CREATE VIEW as_of_left_with_condition (id, price) AS
SELECT o.id, p.price
FROM orders o
LEFT JOIN price_versions FOR SYSTEM_TIME AS OF o.created_at AS p ON p.product_id = o.product_id AND p.price > 30;

CREATE VIEW deduplicated_as_of (id, price) AS
SELECT o.id, p.price
FROM orders o LEFT JOIN latest_prices FOR SYSTEM_TIME AS OF o.created_at p ON p.product_id = o.product_id;

CREATE VIEW deduplicated_current (id, price) AS
SELECT o.id, p.price FROM orders o JOIN latest_prices p ON p.product_id = o.product_id;

CREATE VIEW first_of_each (customer_id, id, n) AS
SELECT customer_id, id, n
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY customer_id ORDER BY created_at) AS n FROM orders) WHERE n = 1;

CREATE VIEW largest_of_each (city_id, id) AS
SELECT city_id, id
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY city_id ORDER BY credit DESC, id) AS n FROM customers) WHERE n <= 1;

CREATE VIEW range_left_with_open_end (id, price) AS
SELECT o.id, p.price
FROM orders o LEFT JOIN price_ranges p
  ON p.product_id = o.product_id AND o.created_at >= p.valid_from
  AND (o.created_at < p.valid_to OR p.valid_to IS NULL);

CREATE VIEW range_inner_between (id, price) AS
SELECT o.id, p.price
FROM orders o JOIN price_ranges p
  ON p.product_id = o.product_id AND o.created_at BETWEEN p.valid_from AND p.valid_to - INTERVAL '1' SECOND;

CREATE VIEW daily_left (id, dt, price) AS
SELECT o.id, p.dt, p.price
FROM orders o LEFT JOIN daily_prices p ON p.product_id = o.product_id AND p.dt = CAST(o.created_at AS DATE);

CREATE VIEW daily_inner (id, price) AS
SELECT o.id, p.price
FROM orders o JOIN daily_prices p ON p.product_id = o.product_id AND p.dt = CAST(o.created_at AS DATE);

CREATE VIEW rollup_as_dimension (id, spent) AS
WITH totals AS (SELECT customer_id, SUM(amount) AS spent FROM orders GROUP BY customer_id)
SELECT c.id, t.spent FROM customers c LEFT JOIN totals t ON t.customer_id = c.id;

CREATE VIEW aggregates (status, n, amounts, products, total, pieces, weight, mean, mean_pieces, mean_weight, low, high, big) AS
SELECT status, COUNT(*), COUNT(amount), COUNT(DISTINCT product_id), SUM(amount), SUM(quantity), SUM(weight),
  AVG(amount), AVG(quantity), AVG(weight), MIN(amount), MAX(created_at), COUNT(*) FILTER (WHERE amount > 50)
FROM orders GROUP BY status;

CREATE VIEW aggregates_of_changes (city_id, n, low, high, credits, total) AS
SELECT city_id, COUNT(*), MIN(credit), MAX(name), COUNT(DISTINCT credit), SUM(DISTINCT credit)
FROM customers GROUP BY city_id HAVING COUNT(*) > 1;

CREATE VIEW grand_total (n, total) AS SELECT COUNT(*), SUM(amount * quantity) FROM orders;

CREATE VIEW months_after_join (name, first_day, total) AS
SELECT t.name, FLOOR(o.created_at TO MONTH), SUM(o.amount)
FROM orders o JOIN customers c ON c.id = o.customer_id LEFT JOIN cities t ON t.id = c.city_id
GROUP BY t.name, FLOOR(o.created_at TO MONTH);

CREATE VIEW distinct_rows (status, dt) AS SELECT DISTINCT status, DATE_FORMAT(created_at, 'yyyy-MM-dd') FROM orders;

CREATE VIEW union_of_types (id, amount) AS
SELECT id, amount FROM orders WHERE quantity > 7 UNION ALL SELECT id, city_id FROM customers;

CREATE VIEW tumbling (starts, ends, window_time, product_id, total) AS
SELECT window_start, window_end, window_time, product_id, SUM(amount)
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(created_at), INTERVAL '6' HOUR))
GROUP BY window_start, window_end, window_time, product_id;

CREATE VIEW tumbling_with_offset (starts, n) AS
SELECT window_start, COUNT(*)
FROM TUMBLE(TABLE orders, DESCRIPTOR(created_at), INTERVAL '1' DAY, INTERVAL '-8' HOUR)
GROUP BY window_start, window_end;

CREATE VIEW hopping (starts, ends, customers, high, mean) AS
SELECT window_start, window_end, COUNT(DISTINCT customer_id), MAX(amount), AVG(amount)
FROM TABLE(HOP(TABLE orders, DESCRIPTOR(created_at), INTERVAL '2' HOUR, INTERVAL '6' HOUR))
GROUP BY window_start, window_end;

CREATE VIEW hopping_rows (id, starts) AS
SELECT id, window_start
FROM TABLE(HOP(DATA => TABLE orders, TIMECOL => DESCRIPTOR(created_at), SLIDE => INTERVAL '2' HOUR, SIZE => INTERVAL '5' HOUR));

CREATE VIEW cumulating (starts, ends, n, total) AS
SELECT window_start, window_end, COUNT(*), SUM(amount)
FROM TABLE(CUMULATE(TABLE orders, DESCRIPTOR(created_at), INTERVAL '4' HOUR, INTERVAL '1' DAY))
GROUP BY window_start, window_end;

CREATE VIEW older_tumbling (starts, ends, status, n) AS
SELECT TUMBLE_START(created_at, INTERVAL '12' HOUR), TUMBLE_END(created_at, INTERVAL '12' HOUR), status, COUNT(*)
FROM orders GROUP BY TUMBLE(created_at, INTERVAL '12' HOUR), status;

CREATE VIEW older_hopping (ends, n) AS
SELECT HOP_END(created_at, INTERVAL '3' HOUR, INTERVAL '9' HOUR), COUNT(*)
FROM orders GROUP BY HOP(created_at, INTERVAL '3' HOUR, INTERVAL '9' HOUR);

CREATE VIEW window_after_as_of (starts, revenue) AS
WITH priced AS (
  SELECT o.created_at, p.price * o.quantity AS revenue
  FROM orders o JOIN price_versions FOR SYSTEM_TIME AS OF o.created_at p ON p.product_id = o.product_id)
SELECT window_start, SUM(revenue)
FROM TABLE(TUMBLE(TABLE priced, DESCRIPTOR(created_at), INTERVAL '1' DAY)) GROUP BY window_start, window_end;

CREATE VIEW days_in_the_session_zone (starts, ends, window_time, n) AS
SELECT window_start, window_end, window_time, COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(clicked_at), INTERVAL '1' DAY))
GROUP BY window_start, window_end, window_time;
