/** Tarn's procedures as a Trino plugin. It may import only the JDK, Jackson, Trino's SPI and tarn.client. */
package tarn.trino;
