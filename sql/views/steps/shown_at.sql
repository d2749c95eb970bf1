-- The options as one request of a trial listed them. `shown` is the order stored with its answer.
create macro shown_at(role, options, shown) as
case role
    when 'answer' then list_select(options, shown)
    when 'reversed' then list_reverse(list_select(options, shown))
end;
