// Receives 8 data bits, no parity and 1 stop bit. A byte without its stop bit is dropped.
// Latency: `valid` pulses in the middle of the stop bit.
`default_nettype none

module stuckat_uart_rx #(
    parameter integer CLOCKS_PER_BIT = 104  // clock frequency / baud rate; at least 4
) (
    input  wire       clk,
    input  wire       rst,
    input  wire       rx,     // asynchronous
    output reg        valid,
    output reg  [7:0] data
);
    localparam TIMER_BITS = $clog2(CLOCKS_PER_BIT);
    localparam [31:0] LAST = CLOCKS_PER_BIT - 1, HALFWAY = CLOCKS_PER_BIT - CLOCKS_PER_BIT / 2;

    generate
        if (CLOCKS_PER_BIT < 4) begin : g_bad
            stuckat_error_CLOCKS_PER_BIT_must_be_at_least_4 refuse ();
        end
    endgenerate

    reg metastable, line;
    reg [3:0] bits_left;  // the start and stop bits included
    reg [TIMER_BITS-1:0] timer;

    always @(posedge clk) begin
        metastable <= rx;
        line       <= metastable;
        valid      <= 1'b0;
        if (rst) bits_left <= 4'd0;
        else if (bits_left == 4'd0) begin
            timer <= HALFWAY[TIMER_BITS-1:0];
            if (!line) bits_left <= 4'd10;
        end else if (timer != LAST[TIMER_BITS-1:0]) timer <= timer + 1'b1;
        else begin
            timer     <= 0;
            bits_left <= bits_left == 4'd10 && line ? 4'd0 : bits_left - 4'd1;  // a glitch is no start bit
            if (bits_left == 4'd1) valid <= line;
            else data <= {line, data[7:1]};
        end
    end
endmodule

`default_nettype wire
