# Times R equate for benchmarks/peers.py: Rscript peers.R FOLDER REPS
# Each job starts from data frames in memory. Its user CPU seconds go to stdout, and its scores to FOLDER/answer.csv.
suppressMessages(library(equate))
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
reps <- as.integer(arguments[2])
job <- eval(parse(file.path(folder, "job.txt")))
pairs <- lapply(seq_len(job$links), function(k) {
  lapply(c("new", "reference"), function(side) read.csv(file.path(folder, paste0(side, k, ".csv"))))
})

tables <- function(pair) {
  scales <- list(0:job$max, 0:job$anchor_max)[seq_along(pair[[1]])]
  lapply(pair, function(group) {
    if (length(scales) == 1) freqtab(group[[1]], scales = scales[[1]]) else freqtab(group, scales = scales)
  })
}

one_link <- function(pair) {
  groups <- tables(pair)
  scores <- do.call(equate, c(groups, job$options, verbose = FALSE))
  if (reps > 0) do.call(bootstrap, c(groups, reps = reps, list(args = list(job$options))))
  scores
}

# R counts CPU time in milliseconds, so a quick job is repeated until it has taken a tenth of a second.
used <- function() proc.time()[["user.self"]]
best <- Inf
for (attempt in seq_len(if (reps > 0) 1 else 5)) {
  start <- used()
  rounds <- 0
  while (rounds == 0 || used() - start < 0.1) {
    scores <- lapply(pairs, one_link)
    rounds <- rounds + 1
  }
  best <- min(best, (used() - start) / rounds)
}
write.csv(do.call(cbind, scores), file.path(folder, "answer.csv"), row.names = FALSE)
cat(best)
