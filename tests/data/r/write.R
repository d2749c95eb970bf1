# Writes the R files beside it: `Rscript write.R`, with haven and data.table installed.
library(haven)

people <- tibble::tibble(
  id = 1:4,
  town = c("Łódź", iconv("Zürich", "UTF-8", "latin1"), NA, "Bern"),
  trust = factor(c("high", "low", NA, "Don't know"), c("low", "middling", "high", "Don't know"), ordered = TRUE),
  rooms = factor(c(10, 2, 2, 30)),
  vote = labelled_spss(c(1, 2, 8, 99), c("1. Left" = 1, Right = 2, Away = 8), na_values = 8, na_range = c(90, Inf), label = "How did you vote?"),
  age = labelled(c(30, tagged_na("d"), NA, 45.5), c(DK = tagged_na("d"))),
  sex = labelled(c("m", "f", "f", "m"), c(Man = "m", Woman = "f")),
  owns = c(TRUE, FALSE, NA, TRUE),
  zip = c("02124", "10001", "02124", NA),
  code = as.character(c(1L, NA, 100000L, 4L)),
  day = structure(c(19783, NA, 1e12, -1), class = "Date"),
  ended = as.POSIXct("2024-03-01 10:00:00", tz = "UTC") + 0:3,
  visits = list(1, 2:3, NULL, "a")
)
saveRDS(people, "people.rds")

plain <- data.frame(sex = factor(c("Male", "Female")), n = c(1.5, NA))
saveRDS(data.table::as.data.table(plain), "table.rds", compress = "xz")
note <- "not a table"
tidy <- function(x) x
save(note, tidy, plain, file = "one.RData", version = 2, compress = "bzip2")
save(people, plain, file = "two.rda")
saveRDS(1:3, "vector.rds")

write_sav(data.frame(vote = labelled(c(1, 2), c(Left = 1, Right = 2), label = "Vote")), sav <- tempfile())
saveRDS(foreign::read.spss(sav, to.data.frame = TRUE, use.value.labels = FALSE), "foreign.rds")

# As R on Windows saved text before version 4.2: in the computer's own code page, unmarked.
saveRDS(data.frame(town = c("Z\xfcrich", "Bern")), "windows.rds", version = 2)
