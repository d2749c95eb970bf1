-- A number as text, with no ".0" after a whole one.
create macro number_text(number) as regexp_replace(cast(number as varchar), '\.0$', '');
