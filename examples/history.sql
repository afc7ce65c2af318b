-- FOR SYSTEM_TIME ALL turns a changing table into a type 2 table.

CREATE TABLE products (
  id BIGINT, name STRING, price DECIMAL(10, 2), updated_at TIMESTAMP(0),
  WATERMARK FOR updated_at AS updated_at, -- a row is valid from this time on
  PRIMARY KEY (id) NOT ENFORCED
) WITH ('connector' = 'filesystem', 'path' = 'data/products.csv', 'format' = 'csv', 'csv.header' = 'true');

CREATE TABLE product_history AS
SELECT id, price, valid_from, valid_to FROM products FOR SYSTEM_TIME ALL;
