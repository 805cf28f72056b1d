// Stands in for the scripts that MTurk's templates loaded from Amazon. frame.js and crowd.js, which the market puts at
// the top of a task, already provide what they did.
