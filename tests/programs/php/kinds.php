<?php
// Spends some time in each kind of call.

namespace Shop;

require __DIR__ . '/witness.php';

trait Priced
{
    public function price() { spin(); }
}

class Order
{
    use Priced;

    public function __construct() { spin(); }
    public function __destruct() { spin(); }
    public function __get($name) { spin(); }
    public function __call($name, $arguments) { spin(); }
    public static function größe() { (fn () => spin())(); }
    public function load() { require __DIR__ . '/included.php'; }
}

function descend($depth) { $depth ? descend($depth - 1) : spin(); }
function inner() { yield spin(); }
function middle() { yield from inner(); }
function outer() { yield from middle(); }
function outermost() { yield from outer(); yield spin(); }
function compare() { spin(); return 0; }
function fail() { throw new \Exception(); }
function in_fiber() { spin(); \Fiber::suspend(); spin(); }
function at_shutdown() { spin(); }

spin(20_000_000);
$order = new Order();
$order->price();
$order->absent;
$order->absent();
$order->load();
Order::größe();
unset($order);
(new class { public function run() { spin(); } })->run();
descend(300);
foreach (outermost() as $_);
iterator_to_array(outermost());
$pair = [1, 2];
usort($pair, 'Shop\compare');
array_map('array_map', ['spin'], [[2_000_000]]);
testify('hash_pbkdf2', 'sha256', 'password', 'salt', 20_000);
try {
    fail();
} catch (\Exception) {
    spin();
}
for ($number = 0; $number < 20; $number++) {
    eval("function made_$number() { spin(700_000); } made_$number();");
}
if (PHP_VERSION_ID >= 80100) {
    $fiber = new \Fiber(fn () => (new \Fiber('Shop\in_fiber'))->start());
    $fiber->start();
    $fiber = new \Fiber('Shop\in_fiber');
    $fiber->start();
    $fiber->resume();
}
register_shutdown_function('Shop\at_shutdown');
