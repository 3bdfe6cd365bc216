//! Labels the words of a travel request:  cargo run -- "Find a ferry to Visby"

mod travel {
    include!(concat!(env!("OUT_DIR"), "/travel/travel.rs"));
}

fn main() -> Result<(), travel::Error> {
    let mut model = travel::Model::new()?;
    for sentence in std::env::args().skip(1) {
        let sentence = travel::Bytes::new(&sentence);
        let outputs = model.run(&travel::Inputs { sentence: (&sentence).into() })?;
        for (word, label) in outputs.words.data.iter().zip(outputs.labels.data) {
            println!("{word} {label}");
        }
    }
    Ok(())
}
