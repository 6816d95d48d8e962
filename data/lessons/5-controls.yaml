title: Why you need a control
about: A rising curve proves little. Compare with simply trying again.
slides:
  - title: A curve that rises
    say: The built-in model took 48 short tasks, with Reflexion and up to three trials.
    table:
      - [The retry sees, Solved by trial 1, By trial 2, By trial 3]
      - [The feedback and a lesson, "14", "26", "29"]
    points:
      - The loop stops at a pass, so this count can only go up.
      - Each attempt is a new sample, so some tasks are solved by luck.

  - before: {demo-pages: 2}
    question:
      ask: From this failure, one run reflects and another just tries again. Which is solved first?
      options: [The one that reflects, The plain retry, Neither]
      right: The plain retry
    show: {demo-pages: 5, demo-pages-retry: 4}
    say: The plain retry, by luck. One run is an anecdote, whichever way it falls.

  - title: The first control
    question:
      ask: Reflexion went from 14 solved to 29. How far does plain retrying get from the same 14?
      options: [It stays at 14, About 18, About 27]
      right: About 18
    say: Part of the rise was there for the asking. Reflexion still beats it, by more than chance.
    table:
      - [The retry sees, Solved by trial 1, By trial 2, By trial 3]
      - [Nothing new, "14", "17", "18"]
      - [The feedback and a lesson, "14", "26", "29"]

  - title: The second control
    question:
      ask: Reflexion also saw the evaluator's feedback. How far does feedback get with no lesson?
      options: [About 18, About 22, About 27]
      right: About 27
    say: Nearly all the way, for half the tokens. With 48 tasks, a gap of two could well be chance.
    table:
      - [The retry sees, Solved by trial 1, By trial 2, By trial 3]
      - [Nothing new, "14", "17", "18"]
      - [The feedback, "14", "26", "27"]
      - [The feedback and a lesson, "14", "26", "29"]

  - title: A fair comparison
    say: The Experiments page does all of this for your own tasks and model.
    points:
      - Start every arm from the same first attempts.
      - Change one thing between two arms.
      - Count the tasks gained and lost, and the tokens.
      - '"Too few tasks to tell" is a result.'
