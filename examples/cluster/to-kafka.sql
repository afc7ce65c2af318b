-- A single widen copies MySQL to Kafka. Create the topic of the orders first, with as many partitions as the
-- cluster is to have.

CREATE CATALOG shop WITH ('type' = 'mysql-cdc', 'hostname' = '${MYSQL_HOST}', 'port' = '${MYSQL_PORT}',
  'username' = '${MYSQL_USER}', 'password' = '${MYSQL_PASSWORD}', 'database-name' = 'shop');

CREATE TABLE orders WITH ('connector' = 'upsert-kafka', 'topic' = 'shop.orders',
  'properties.bootstrap.servers' = '${KAFKA}', 'key.format' = 'json', 'value.format' = 'json')
AS SELECT id, customer_id, amount FROM shop.orders;

CREATE TABLE customers WITH ('connector' = 'upsert-kafka', 'topic' = 'shop.customers',
  'properties.bootstrap.servers' = '${KAFKA}', 'key.format' = 'json', 'value.format' = 'json')
AS SELECT id, city FROM shop.customers;
