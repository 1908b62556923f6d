/**
 * Iceberg's Spark catalog with Tarn's procedures. It may import only tarn.client, and what Spark and
 * Iceberg's runtime provide. The folders 3.5 and 4 hold what differs between releases.
 */
package tarn.spark;
