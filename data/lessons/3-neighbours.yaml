title: Reflexion and its neighbours
about: Self-correction, Self-Refine and self-consistency, from the same first attempt.
slides:
  - title: Four ways to use a second try
    say: They differ in what the next attempt is told, and in who says it.
    table:
      - [Method, The next attempt is told, Hears the evaluator]
      - [Self-consistency, Nothing. The attempts vote., "No"]
      - [Self-correction, To check its answer, "No"]
      - [Self-Refine, The model's own criticism, "No"]
      - [Reflexion, A lesson drawn from the verdict, "Yes"]
    source: Self-Refine is by Madaan et al. (2023).

  - show: {demo-divide: 2}
    say: All four start from this attempt. The tests want 0 for a division by zero, which the task never said.

  - before: {demo-divide-correction: 2}
    question:
      ask: Self-correction only says "check your answer". What will the model do?
      options: [Return 0 for a zero, Raise a clearer error, Change nothing]
      right: Change nothing
    show: {demo-divide-correction: 5}
    say: It changes nothing. Given the task alone, this code is right.

  - show: {demo-divide-vote: 8}
    say: Three independent attempts agree. A vote removes random slips, but not a mistake that all share.

  - before: {demo-divide-refine: 3}
    question:
      ask: Self-Refine's own feedback has spotted the zero. Will the rewrite pass?
      options: [It will pass, It will fail the same test, It will fail more tests]
      right: It will fail the same test
    show: {demo-divide-refine: 6}
    say: It raises an error, which is sensible and not what the tests want. It has no way to find that out.

  - show: {demo-divide-refine: 6, demo-divide: 6}
    say: Both wrote something before trying again. Only Reflexion wrote it from outside evidence.

  - title: Which to use
    lit: [evaluator]
    say: This task was chosen because it hides a rule. On others, the order can differ.
    points:
      - With an evaluator that you trust, let the model hear it.
      - With none, Self-Refine can still improve what the model is able to judge, such as wording.
      - With short answers that vary from sample to sample, a vote is the simplest.
