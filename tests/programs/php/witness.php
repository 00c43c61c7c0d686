<?php
// Lets a PHP program testify to its own stack: see tests/support/languages.py.

function spin(int $rounds = 2_000_000): void
{
    $start = hrtime(true);
    for ($count = 0; $count < $rounds; $count++) {
        $square = $count * $count;
    }
    report($start, hrtime(true), 4);
}

// For a built-in function that runs no PHP code.
function testify(string $function, ...$arguments): void
{
    $start = hrtime(true);
    $function(...$arguments);
    report($start, hrtime(true), 2, [[$function, null, 0, 0]]);
}

function name_of(array $call): string
{
    if (!$call || in_array($call['function'], ['require', 'include', 'eval'])) {
        return '{main}';
    }
    return (isset($call['class']) ? explode("\0", $call['class'])[0] . '::' : '') . $call['function'];
}

// A backtrace has each function with the place that it was called from.
function report(int $start, int $end, int $lines, array $stack = []): void
{
    $calls = debug_backtrace(DEBUG_BACKTRACE_IGNORE_ARGS);
    foreach ($calls as $depth => $call) {
        $line = $call['line'] ?? 0;
        if ($line || isset($calls[$depth + 1])) {
            $stack[] = [name_of($calls[$depth + 1] ?? []), $call['file'] ?? null,
                        $depth ? $line : $line - $lines, $line];
        }
    }
    $span = ['pid' => getmypid(), 'tid' => null, 'start' => $start, 'end' => $end, 'stack' => $stack];
    file_put_contents(getenv('SPANS'), json_encode($span) . "\n", FILE_APPEND);
}
