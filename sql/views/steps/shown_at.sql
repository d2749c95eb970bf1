-- The options as one step of a trial listed them. `shown` is the order stored with its answer.
create macro shown_at(step, options, shown) as
case step
    when 'answer' then list_select(options, shown)
    when 'reversed' then list_reverse(list_select(options, shown))
end;
