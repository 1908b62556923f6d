package org.apache.iceberg.rest;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.apache.iceberg.catalog.Namespace;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The kit's table tests, with the capabilities that it has no setting for. It is in the kit's package
 * because the kit's set-up methods are private to that.
 */
class TarnCatalogTests extends RESTCompatibilityKitCatalogTests {
  private boolean emptyNamespace;

  /** The kit removes only the namespaces on a fixed list, which the tests turned on here go beyond. */
  @AfterEach
  void dropEverything() {
    catalog().listNamespaces().forEach(this::drop);
  }

  private void drop(Namespace namespace) {
    catalog().listNamespaces(namespace).forEach(this::drop);
    catalog().listTables(namespace).forEach(table -> catalog().dropTable(table, false));
    catalog().dropNamespace(namespace);
  }

  @Override
  protected boolean supportsNestedNamespaces() {
    return true;
  }

  @Override
  protected boolean supportsNamesWithSlashes() {
    return true;
  }

  /** Files go to the requested location, but a client is served an empty folder within it. */
  @Override
  protected boolean overridesRequestedLocation() {
    return true;
  }

  @Override
  protected boolean supportsEmptyNamespace() {
    return emptyNamespace;
  }

  /** The only test of this capability that does not create a namespace without a name. */
  @Test
  @Override
  public void listNamespacesWithEmptyNamespace() {
    emptyNamespace = true;
    super.listNamespacesWithEmptyNamespace();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @Override
  public void testRemoveUnusedSpec(boolean withBranch) {
    skipAtExpiry(() -> super.testRemoveUnusedSpec(withBranch));
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  @Override
  public void testRemoveUnusedSchemas(boolean withBranch) {
    skipAtExpiry(() -> super.testRemoveUnusedSchemas(withBranch));
  }

  /** Tarn never serves gc.enabled=true. Any other outcome than Java's refusal is a failure. */
  private static void skipAtExpiry(Runnable test) {
    assertThatThrownBy(test::run).hasMessageContaining("GC is disabled");
    Assumptions.abort("Needs gc.enabled=true, with which engines delete files that history names");
  }

  /** The kit disables this test. An override does not inherit that. */
  @Test
  @Override
  public void createTableInUniqueLocation() {
    super.createTableInUniqueLocation();
  }
}
