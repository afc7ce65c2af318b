-- The main job. The catalogs know the columns and keys, so nothing is typed twice.

CREATE CATALOG shop WITH ('type' = 'mysql-cdc', 'hostname' = '${MYSQL_HOST}', 'port' = '${MYSQL_PORT}',
  'username' = '${MYSQL_USER}', 'password' = '${MYSQL_PASSWORD}', 'database-name' = 'shop');
CREATE CATALOG dw WITH ('type' = 'clickhouse', 'url' = '${CLICKHOUSE_URL}', 'database-name' = 'dw');

CREATE TABLE dw.orders_wide AS
SELECT o.*, c.city, p.price AS price_at_order
FROM shop.orders o
LEFT JOIN shop.customers c ON c.id = o.customer_id
LEFT JOIN shop.products FOR SYSTEM_TIME AS OF o.created_at p ON p.id = o.product_id;
