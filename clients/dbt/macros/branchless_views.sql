{#
  A view must not name the branch that built it. Inside a view, ref() and source() therefore give
  a bare table name, which is looked up in the view's own schema, on whichever branch it is read.
#}

{% macro ref() %}
  {{ return(bare_in_a_view(builtins.ref(*varargs, **kwargs))) }}
{% endmacro %}

{% macro source(source_name, table_name) %}
  {{ return(bare_in_a_view(builtins.source(source_name, table_name))) }}
{% endmacro %}

{% macro bare_in_a_view(relation) %}
  {% if not execute or model.get('config', {}).get('materialized') != 'view' or relation.is_cte %}
    {{ return(relation) }}
  {% endif %}
  {% if (relation.database, relation.schema) == (target.database, target.schema) %}
    {% if (model.database, model.schema) == (target.database, target.schema) %}
      {{ return(relation.include(database=false, schema=false)) }}
    {% endif %}
  {% endif %}
  {% if '@' in relation.schema %}
    {{ exceptions.raise_compiler_error(
      "the view " ~ model.name ~ " would go on reading " ~ relation ~ " from the branch: "
      ~ "keep both in the profile's schema, or make the view a table") }}
  {% endif %}
  {{ return(relation) }}
{% endmacro %}
