/**
 * The caller of Tarn's API, and the procedures that Spark and Trino both offer. It may import only
 * the JDK and Jackson.
 */
package tarn.client;
