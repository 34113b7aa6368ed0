# Times one R program for benchmarks/irt_peers.py: Rscript irt_peers.R FOLDER PROGRAM MODEL
# A job starts from data frames in memory. Its CPU seconds go to stdout, and its results to FOLDER/answer.csv.
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1]
program <- arguments[2]
model <- arguments[3]
for (package in if (program == "equateIRT") c("mirt", program) else program) {
  suppressMessages(library(package, character.only = TRUE))
}
forms <- lapply(Sys.glob(file.path(folder, "form*.csv")), read.csv)

in_mirt <- function(responses) {
  all <- paste0("1-", ncol(responses))
  priors <- sprintf("PRIOR = (%s, a1, lnorm, 0.2, 0.5), (%s, g, norm, -1.4, 0.5)", all, all)
  structure <- if (model == "3pl") mirt.model(paste0("F = ", all, "\n", priors)) else 1
  types <- ifelse(sapply(responses, max) > 1, "gpcm", c(rasch = "Rasch", "2pl" = "2PL", "3pl" = "3PL")[[model]])
  mirt(responses, structure, unname(types), SE = TRUE, quadpts = 61, verbose = FALSE)
}

in_tam <- function(responses) {
  control <- list(nodes = seq(-6, 6, length.out = 61))
  if (model == "rasch") return(tam.mml(responses, control = control, verbose = FALSE))
  tam.mml.2pl(responses, irtmodel = if (max(responses) > 1) "GPCM" else "2PL", control = control, verbose = FALSE)
}

# score() converts the raw scores of the path's last form.
chain <- function(forms) {
  fits <- lapply(forms, function(responses) import.mirt(in_mirt(responses), display = FALSE))
  names <- paste0("F", seq_along(forms))
  models <- modIRT(coef = lapply(fits, `[[`, "coef"), var = lapply(fits, `[[`, "var"), names = names, display = FALSE)
  links <- alldirec(models, method = "Stocking-Lord", direction = "forward")
  score(chainec(direclist = links, pths = names), method = "TSE", scores = seq_len(ncol(forms[[1]]) - 1))
}

# Each item's slope, and the log odds of a score of 1 against 0 at an ability of 0, guessing apart.
mirt_answer <- function(fit) {
  t(sapply(head(coef(fit, printSE = TRUE), -1), function(item) {
    intercept <- intersect(c("d", "d1"), colnames(item))
    c(slope = item["par", "a1"], intercept = item["par", intercept], se = item["SE", intercept])
  }))
}

invisible(capture.output(time <- system.time(
  fit <- switch(program, mirt = in_mirt(forms[[1]]), TAM = in_tam(forms[[1]]), equateIRT = chain(forms))
)))
answer <- switch(program,
  mirt = mirt_answer(fit),
  TAM = cbind(slope = fit$B[, 2, 1], intercept = fit$AXsi[, 2]),
  equateIRT = setNames(fit[, 2:4], c("raw", "equated", "se"))
)
write.csv(answer, file.path(folder, "answer.csv"), row.names = FALSE)
cat(time[["user.self"]] + time[["sys.self"]])
