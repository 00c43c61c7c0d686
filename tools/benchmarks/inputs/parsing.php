<?php
// Has PHP-Parser parse and print its own source so many times. With a second argument, Excimer
// samples that, and its folded stacks are written there.
require '/usr/share/php/PhpParser/autoload.php';

if (isset($argv[2])) {
    $excimer = new ExcimerProfiler();
    $excimer->setPeriod(0.001);
    $excimer->start();
}
$parser = (new PhpParser\ParserFactory())->create(PhpParser\ParserFactory::ONLY_PHP7);
for ($round = 0; $round < $argv[1]; $round++) {
    foreach (glob('/usr/share/php/PhpParser/{.,*}/*.php', GLOB_BRACE) as $path) {
        (new PhpParser\PrettyPrinter\Standard())->prettyPrintFile($parser->parse(file_get_contents($path)));
    }
}
if (isset($argv[2])) {
    file_put_contents($argv[2], $excimer->getLog()->formatCollapsed());
}
